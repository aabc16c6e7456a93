/* The text engine's C interface: decoding, streams, alignment and
 * keyword search. It is C99.
 *
 *   tf_ctc_decoder* decoder = tf_ctc_decoder_open("model.ctc");
 *   tf_ctc_result* result = tf_ctc_decode(decoder, logits, frames, classes);
 *   puts(result ? tf_ctc_result_text(result) : tf_ctc_last_error());
 *   tf_ctc_result_free(result);
 *   tf_ctc_decoder_close(decoder);
 *
 * Errors. A function that fails returns NULL, or a status other than
 * TF_CTC_OK, and tf_ctc_last_error then says why. A damaged file or stream is
 * such an error. So is NULL for an argument, unless a comment gives it a
 * meaning. Freeing or closing NULL does nothing. No exception leaves a
 * function.
 *
 * Ownership. The caller frees each object that a function returns, in any
 * order. What a result points to lives as long as the result. Nothing that is
 * passed in is needed after the call.
 *
 * Threads. Any number of threads may use an object at once, until it is freed.
 * Calls on one stream take turns. Only a batch starts threads of its own, which
 * last as long as the process.
 *
 * All text is UTF-8. All times are frames, with the end exclusive. */
#ifndef TF_CTC_H_
#define TF_CTC_H_

#include <stddef.h>
#include <stdint.h>

/* The release that this header belongs to. */
#define TF_CTC_VERSION_MAJOR 0
#define TF_CTC_VERSION_MINOR 4
#define TF_CTC_VERSION_PATCH 0
#define TF_CTC_VERSION "0.4.0"

/* The number in the library's soname. It rises only with a release that cannot
 * run the programs that were compiled for the one before. */
#define TF_CTC_ABI_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

/* The TF_CTC_VERSION of the library that is running. */
const char* tf_ctc_version(void);

typedef struct tf_ctc_decoder tf_ctc_decoder;
typedef struct tf_ctc_stream tf_ctc_stream;
typedef struct tf_ctc_aligner tf_ctc_aligner;
typedef struct tf_ctc_result tf_ctc_result;

typedef enum {
  TF_CTC_OK = 0,
  TF_CTC_STOPPED = 1,
  TF_CTC_INVALID_ARGUMENT = 3,
  TF_CTC_OUT_OF_MEMORY = 8,
  TF_CTC_INTERNAL = 13
} tf_ctc_status;

/* These describe this thread's last failure. The text lasts until its next. */
const char* tf_ctc_last_error(void);
tf_ctc_status tf_ctc_last_status(void);

enum { TF_CTC_FLOAT16, TF_CTC_BFLOAT16, TF_CTC_FLOAT32, TF_CTC_FLOAT64 };

/* A model's output for one utterance: a [frames, classes] array without gaps.
 */
typedef struct {
  const void* values;
  int64_t frames, classes;
  int64_t dtype; /* Such as TF_CTC_FLOAT32. */
} tf_ctc_frames;

/* How a long call runs. NULL stands for all zeros. */
typedef struct {
  int32_t threads; /* The most to use, with one row on each. 0 is all cores. */
  int32_t stop;    /* Another thread sets this to end the call early. */
} tf_ctc_control;

/* A word, a token, a sentence, a hit, or speech that a text lacks. What was not
 * spoken has a start and an end of -1. */
typedef struct {
  const char* text; /* A zero byte follows its `size` bytes. */
  size_t size;
  int32_t start, end;
  float confidence;
  int32_t id; /* A token's class, the index of a hit's phrase, or else -1. */
} tf_ctc_span;

typedef struct {
  const tf_ctc_span* items;
  size_t count;
} tf_ctc_spans;

/* docs/text-decoding.md defines the fields. */
typedef struct {
  const char* text;
  size_t size;
  float score, acoustic_score, lm_score, confidence;
  int32_t trailing_blanks;
  tf_ctc_spans words, tokens;
} tf_ctc_transcript;

/* docs/alignment.md defines the fields. */
typedef struct {
  tf_ctc_spans words, sentences, extra;
} tf_ctc_alignment;

typedef struct {
  int32_t classes, blank_index, top_paths;
  float lm_weight, word_bonus, unknown_penalty;
} tf_ctc_description;

/* Reads a file that Python's Decoder.save has written, without packing. */
tf_ctc_decoder* tf_ctc_decoder_open(const char* path);
/* Maps such a file on Linux and macOS, so that processes share its memory.
 * While it is open, it may be replaced but not overwritten. */
tf_ctc_decoder* tf_ctc_decoder_open_mapped(const char* path);
/* Copies the content of such a file. */
tf_ctc_decoder* tf_ctc_decoder_open_bytes(const void* bytes, size_t size);
tf_ctc_status tf_ctc_decoder_describe(const tf_ctc_decoder* decoder,
                                      tf_ctc_description* description);

/* These return a decoder that differs in one way. It shares the language model
 * and the lexicon, so one can be made for each request. */
tf_ctc_decoder* tf_ctc_decoder_with_weights(const tf_ctc_decoder* decoder,
                                            float lm_weight, float word_bonus,
                                            float unknown_penalty);
/* With NULL for `boosts`, each phrase gets the default. A phrase that the
 * tokens cannot spell has no effect. */
tf_ctc_decoder* tf_ctc_decoder_with_hotwords(const tf_ctc_decoder* decoder,
                                             const char* const* phrases,
                                             const float* boosts, size_t count);
/* The whole text must match this regular expression, in Python's syntax.
 * "" stands for none. */
tf_ctc_decoder* tf_ctc_decoder_with_pattern(const tf_ctc_decoder* decoder,
                                            const char* pattern);
/* In place of a pattern, the whole text must be one of these. They are written
 * as hotwords are, and one that the tokens cannot spell is never read. */
tf_ctc_decoder* tf_ctc_decoder_with_texts(const tf_ctc_decoder* decoder,
                                          const char* const* texts,
                                          size_t count);
void tf_ctc_decoder_close(tf_ctc_decoder* decoder);

/* Decodes one utterance on this thread. The values may be logits,
 * log-probabilities or probabilities. */
tf_ctc_result* tf_ctc_decode(const tf_ctc_decoder* decoder, const float* logits,
                             int64_t frames, int64_t classes);

/* Decodes each of `count` rows with its own decoder. */
tf_ctc_result* tf_ctc_decode_batch(const tf_ctc_decoder* const* decoders,
                                   const tf_ctc_frames* rows, size_t count,
                                   const tf_ctc_control* control);

/* Starts a stream with NULL and 0, or goes on from a saved one. Each call on it
 * takes a decoder, whose weights and hotwords may differ from call to call. */
tf_ctc_stream* tf_ctc_stream_open(const void* saved, size_t size);
/* A step that fails leaves the stream as it was. */
tf_ctc_status tf_ctc_stream_step(tf_ctc_stream* stream,
                                 const tf_ctc_decoder* decoder,
                                 const tf_ctc_frames* chunk,
                                 const tf_ctc_control* control);
/* Unless `is_final`, the last word and the sentence may go on. */
tf_ctc_result* tf_ctc_stream_result(tf_ctc_stream* stream,
                                    const tf_ctc_decoder* decoder,
                                    int is_final);
/* Takes out the words on which all hypotheses agree or, with `force`, the best
 * hypothesis whole. */
tf_ctc_result* tf_ctc_stream_commit(tf_ctc_stream* stream,
                                    const tf_ctc_decoder* decoder, int force);
/* Returns the size of the stream's state, and writes it if it fits. The
 * buffer may be NULL. A failure gives 0. */
size_t tf_ctc_stream_save(tf_ctc_stream* stream, void* buffer, size_t capacity);
void tf_ctc_stream_close(tf_ctc_stream* stream);

/* A text to align: `count` sentences or, unless `are_sentences`, passages in
 * which the aligner finds the sentences itself. */
typedef struct {
  const char* const* parts;
  size_t count;
  int64_t are_sentences;
  /* These are optional, for a model of Latin letters. They take turns: a word
   * in another script, with its punctuation, and then its romanisation. */
  const char* const* romanised;
  size_t romanised_count;
} tf_ctc_text;

/* The aligner is for the decoder's vocabulary. */
tf_ctc_aligner* tf_ctc_aligner_open(const tf_ctc_decoder* decoder);
tf_ctc_result* tf_ctc_align(const tf_ctc_aligner* aligner, const float* logits,
                            int64_t frames, int64_t classes, const char* text);
tf_ctc_result* tf_ctc_align_batch(const tf_ctc_aligner* aligner,
                                  const tf_ctc_frames* rows,
                                  const tf_ctc_text* texts, size_t count,
                                  const tf_ctc_control* control);
/* These find every place where a word or phrase occurs with at least this
 * confidence, which is the probability that it is there. 0.5 suits most uses. A
 * phrase that the tokens cannot spell has no hits. */
tf_ctc_result* tf_ctc_find(const tf_ctc_aligner* aligner, const float* logits,
                           int64_t frames, int64_t classes, const char* phrase,
                           float min_confidence);
tf_ctc_result* tf_ctc_find_batch(const tf_ctc_aligner* aligner,
                                 const tf_ctc_frames* rows, size_t count,
                                 const char* const* phrases,
                                 size_t phrase_count, float min_confidence,
                                 const tf_ctc_control* control);
void tf_ctc_aligner_close(tf_ctc_aligner* aligner);

/* The best text of the first row. */
const char* tf_ctc_result_text(const tf_ctc_result* result);
/* How many transcripts, alignments or lists of hits there are. */
size_t tf_ctc_result_count(const tf_ctc_result* result);
/* Each row has its decoder's `top_paths` transcripts, best first, and a commit
 * has one. A missing transcript is empty, with a score of -inf. */
const tf_ctc_transcript* tf_ctc_result_transcripts(const tf_ctc_result* result);
/* There is one for each row. */
const tf_ctc_alignment* tf_ctc_result_alignments(const tf_ctc_result* result);
/* For each row, the tokens of its alignment's spoken words. */
const tf_ctc_spans* tf_ctc_result_aligned_tokens(const tf_ctc_result* result);
/* For each row, its hits in time order. */
const tf_ctc_spans* tf_ctc_result_hits(const tf_ctc_result* result);
void tf_ctc_result_free(tf_ctc_result* result);

#ifdef __cplusplus
}
#endif

#endif /* TF_CTC_H_ */
