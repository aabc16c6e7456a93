/* Uses every function of tf_ctc.h from C99. Its argument is cats.ctc. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tf_ctc.h"

#define CHECK(condition)                                         \
  do {                                                           \
    if (!(condition)) {                                          \
      printf("line %d: failed: %s (%s)\n", __LINE__, #condition, \
             tf_ctc_last_error());                               \
      exit(1);                                                   \
    }                                                            \
  } while (0)
#define FAILS(condition, cause) \
  CHECK((condition) && strstr(tf_ctc_last_error(), cause))

enum { FRAMES = 6, CLASSES = 6 };

/* The model slightly prefers "a kat" to "a cat". */
static const float logits[FRAMES][CLASSES] = {
    {0, 0, 9, 0, 0, 0}, {0, 9, 0, 0, 0, 0}, {0, 0, 0, 8, 9, 0},
    {9, 0, 0, 0, 0, 0}, {0, 0, 9, 0, 0, 0}, {0, 0, 0, 0, 0, 9}};

/* It frees the result. */
static int reads(tf_ctc_result* result, const char* text) {
  const int is_same = result && !strcmp(tf_ctc_result_text(result), text);
  tf_ctc_result_free(result);
  return is_same;
}

/* It closes the decoder before it reads the result. */
static int decodes(tf_ctc_decoder* decoder, const char* text) {
  tf_ctc_result* result = tf_ctc_decode(decoder, logits[0], FRAMES, CLASSES);
  tf_ctc_decoder_close(decoder);
  return reads(result, text);
}

static void test_decoding(const tf_ctc_decoder* decoder) {
  tf_ctc_description facts;
  CHECK(tf_ctc_decoder_describe(decoder, &facts) == TF_CTC_OK);
  CHECK(facts.classes == CLASSES && facts.blank_index == 0 &&
        facts.top_paths == 2);
  tf_ctc_result* result = tf_ctc_decode(decoder, logits[0], FRAMES, CLASSES);
  const tf_ctc_transcript* best = tf_ctc_result_transcripts(result);
  CHECK(best && tf_ctc_result_count(result) == 2 &&
        !strcmp(best[1].text, "a kat"));
  CHECK(fabs(best->acoustic_score - -1.3167) < 1e-3);
  CHECK(0 < best->confidence && best->confidence < 1);
  const tf_ctc_span cat = best->words.items[1];
  CHECK(best->words.count == 2 && !strcmp(cat.text, "cat"));
  CHECK(cat.start == 2 && cat.end == 6 && best->tokens.items[2].id == 3);
  FAILS(!tf_ctc_result_alignments(result), "no alignment");
  CHECK(reads(result, "a cat"));
  CHECK(reads(tf_ctc_decode(decoder, NULL, 0, CLASSES), ""));

  const char* hotword = "kat";
  CHECK(decodes(tf_ctc_decoder_with_weights(decoder, 0, 0, 0), "a kat"));
  CHECK(decodes(tf_ctc_decoder_with_hotwords(decoder, &hotword, NULL, 1),
                "a kat"));
  CHECK(decodes(tf_ctc_decoder_with_pattern(decoder, "a .a"), "a ka"));
  FAILS(!tf_ctc_decoder_with_pattern(decoder, "(a)\\1"), "back-reference");
  const char* texts[] = {" A  K\xc3\xa4t!", "a c+t", "a", NULL};
  CHECK(decodes(tf_ctc_decoder_with_texts(decoder, texts, 3), "a kat"));
  FAILS(!tf_ctc_decoder_with_texts(decoder, texts + 1, 1), "+");
  FAILS(!tf_ctc_decoder_with_texts(decoder, texts, 4), "NULL");
  FAILS(!tf_ctc_decoder_with_texts(decoder, texts, 0), "empty");
  FAILS(!tf_ctc_decoder_with_weights(decoder, NAN, 0, 0), "lm_weight");
}

/* The rows are long enough to be worth a thread each. */
static void test_a_batch(const tf_ctc_decoder* decoder) {
  enum { REPEATS = 500, ROWS = 4 };
  static float values[REPEATS][FRAMES + 1][CLASSES];
  const tf_ctc_decoder* decoders[ROWS];
  tf_ctc_frames rows[ROWS];
  for (int i = 0; i < REPEATS; ++i) {
    memcpy(values[i], logits, sizeof logits);
    values[i][FRAMES][1] = 9;
  }
  for (int i = 0; i < ROWS; ++i) {
    const tf_ctc_frames row = {values, (REPEATS - i) * (FRAMES + 1), CLASSES,
                               TF_CTC_FLOAT32};
    rows[i] = row;
    decoders[i] = decoder;
  }
  tf_ctc_control control = {0, 0};
  tf_ctc_result* result = tf_ctc_decode_batch(decoders, rows, ROWS, &control);
  CHECK(tf_ctc_result_count(result) == 2 * ROWS);
  for (size_t i = 0; i < ROWS; ++i)
    CHECK(tf_ctc_result_transcripts(result)[2 * i].words.count ==
          2 * (REPEATS - i));
  tf_ctc_result_free(result);
  control.stop = 1;
  CHECK(!tf_ctc_decode_batch(decoders, rows, ROWS, &control));
  CHECK(tf_ctc_last_status() == TF_CTC_STOPPED);
}

static void test_a_stream(const tf_ctc_decoder* decoder) {
  tf_ctc_stream* stream = tf_ctc_stream_open(NULL, 0);
  char saved[20000];
  size_t size = 0;
  for (int t = 0; t < FRAMES; ++t) {
    const tf_ctc_frames chunk = {logits[t], 1, CLASSES, TF_CTC_FLOAT32};
    CHECK(tf_ctc_stream_step(stream, decoder, &chunk, NULL) == TF_CTC_OK);
    size = tf_ctc_stream_save(stream, saved, sizeof saved);
    CHECK(0 < size && size <= sizeof saved);
    tf_ctc_stream_close(stream);
    stream = tf_ctc_stream_open(saved, size);
  }
  CHECK(reads(tf_ctc_stream_result(stream, decoder, 1), "a cat"));
  CHECK(reads(tf_ctc_stream_commit(stream, decoder, 1), "a cat"));
  CHECK(reads(tf_ctc_stream_result(stream, decoder, 0), ""));
  tf_ctc_stream_close(stream);
  saved[100] ^= 1;
  stream = tf_ctc_stream_open(saved, size);
  FAILS(!tf_ctc_stream_result(stream, decoder, 1), "damaged");
  tf_ctc_stream_close(stream);
}

static void test_finding(const tf_ctc_decoder* decoder) {
  const char* const phrases[] = {"tack", "Cat"};
  const tf_ctc_frames row = {logits[0], FRAMES, CLASSES, TF_CTC_FLOAT32};
  tf_ctc_aligner* aligner = tf_ctc_aligner_open(decoder);
  tf_ctc_result* result =
      tf_ctc_find_batch(aligner, &row, 1, phrases, 2, 0.5f, NULL);
  const tf_ctc_spans* hits = tf_ctc_result_hits(result);
  CHECK(tf_ctc_result_count(result) == 1 && hits->count == 1);
  CHECK(!strcmp(hits->items->text, "Cat") && hits->items->id == 1);
  CHECK(hits->items->start == 2 && hits->items->end == FRAMES);
  tf_ctc_result_free(result);
  result = tf_ctc_find(aligner, logits[0], FRAMES, CLASSES, "tack", 0.5f);
  CHECK(tf_ctc_result_hits(result)->count == 0);
  tf_ctc_result_free(result);
  FAILS(!tf_ctc_find(aligner, logits[0], FRAMES, CLASSES, NULL, 0.5f), "NULL");
  FAILS(!tf_ctc_find(aligner, logits[0], FRAMES, 5, "a", 0.5f), "5 classes");
  FAILS(!tf_ctc_find(aligner, logits[0], FRAMES, CLASSES, "a", 2),
        "min_confidence");
  tf_ctc_aligner_close(aligner);
}

static void test_alignment(const tf_ctc_decoder* decoder) {
  tf_ctc_aligner* aligner = tf_ctc_aligner_open(decoder);
  tf_ctc_result* result =
      tf_ctc_align(aligner, logits[0], FRAMES, CLASSES, "JO: A cat!");
  const tf_ctc_alignment* found = tf_ctc_result_alignments(result);
  CHECK(found && found->words.count == 3 && found->sentences.count == 1);
  CHECK(found->words.items[0].start == -1 && found->words.items[2].start == 2);
  const tf_ctc_spans* tokens = tf_ctc_result_aligned_tokens(result);
  CHECK(tokens && tokens->count == 4 && !strcmp(tokens->items[1].text, "c"));
  FAILS(!tf_ctc_result_text(result), "no transcript");
  tf_ctc_result_free(result);
  FAILS(!tf_ctc_align(aligner, logits[0], FRAMES, CLASSES, "[Script Info]"),
        "format ASS");
  FAILS(!tf_ctc_align(aligner, logits[0], FRAMES, CLASSES, "\xff"), "UTF-8");
  FAILS(!tf_ctc_align(aligner, logits[0], FRAMES, CLASSES, NULL), "NULL");
  FAILS(!tf_ctc_align(aligner, logits[0], FRAMES, 5, "a"), "5 classes");
  FAILS(!tf_ctc_align_batch(aligner, NULL, NULL, 1, NULL), "NULL");
  tf_ctc_aligner_close(aligner);
}

static void test_bad_arguments(const tf_ctc_decoder* decoder) {
  FAILS(!tf_ctc_decoder_open("missing.ctc"), "missing.ctc: No such file");
  FAILS(!tf_ctc_decode(decoder, logits[0], FRAMES, 5), "5 classes");
  FAILS(!tf_ctc_decode(decoder, logits[0], -1, CLASSES), "-1 frames");
  FAILS(!tf_ctc_decode(decoder, logits[0], INT64_MAX, CLASSES), "the limit is");
  FAILS(!tf_ctc_decode(decoder, NULL, FRAMES, CLASSES), "NULL");
  CHECK(!tf_ctc_decode(NULL, logits[0], FRAMES, CLASSES));
  CHECK(!tf_ctc_decoder_open(NULL) && !tf_ctc_decoder_open_bytes(NULL, 9));
  CHECK(!tf_ctc_decoder_open(".") && !tf_ctc_aligner_open(NULL));
  CHECK(tf_ctc_decoder_describe(decoder, NULL) == TF_CTC_INVALID_ARGUMENT);
  CHECK(!tf_ctc_decoder_with_weights(NULL, 0, 0, 0));
  CHECK(!tf_ctc_decoder_with_hotwords(decoder, NULL, NULL, 1));
  CHECK(!tf_ctc_decoder_with_pattern(decoder, NULL));
  CHECK(!tf_ctc_decode_batch(NULL, NULL, 1, NULL) &&
        !tf_ctc_stream_open(NULL, 9));
  CHECK(tf_ctc_stream_step(NULL, decoder, NULL, NULL) != TF_CTC_OK);
  CHECK(!tf_ctc_stream_result(NULL, decoder, 1) &&
        !tf_ctc_stream_commit(NULL, decoder, 1));
  CHECK(!tf_ctc_stream_save(NULL, NULL, 0) && !tf_ctc_result_count(NULL));
  CHECK(!tf_ctc_result_text(NULL) && !tf_ctc_result_alignments(NULL));
  tf_ctc_result_free(NULL);
  tf_ctc_decoder_close(NULL);
  tf_ctc_stream_close(NULL);
  tf_ctc_aligner_close(NULL);
}

static void test_damaged_files(const char* path) {
  static char bytes[1 << 16];
  FILE* file = fopen(path, "rb");
  CHECK(file);
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  CHECK(decodes(tf_ctc_decoder_open_bytes(bytes, size), "a cat"));
  for (size_t at = 0; at < size; ++at) {
    CHECK(!tf_ctc_decoder_open_bytes(bytes, at));
    bytes[at] ^= 0x10;
    CHECK(!tf_ctc_decoder_open_bytes(bytes, size));
    bytes[at] ^= 0x10;
  }
}

int main(int count, char** arguments) {
  CHECK(count == 2);
  char version[32];
  sprintf(version, "%d.%d.%d", TF_CTC_VERSION_MAJOR, TF_CTC_VERSION_MINOR,
          TF_CTC_VERSION_PATCH);
  CHECK(!strcmp(version, TF_CTC_VERSION) && !strcmp(version, tf_ctc_version()));
  tf_ctc_decoder* decoder = tf_ctc_decoder_open(arguments[1]);
  CHECK(decoder);
  CHECK(decodes(tf_ctc_decoder_open_mapped(arguments[1]), "a cat"));
  test_decoding(decoder);
  test_a_batch(decoder);
  test_a_stream(decoder);
  test_alignment(decoder);
  test_finding(decoder);
  test_bad_arguments(decoder);
  tf_ctc_decoder_close(decoder);
  test_damaged_files(arguments[1]);
  puts("passed");
  return 0;
}
