"""What earlier releases stored without TensorFlow still opens. See releases.py."""

import pytest
import releases
from plain_stored_forms import FORMS, Form, plain_values

pytestmark = pytest.mark.filterwarnings("ignore:The vocabulary can spell")


@releases.each_recorded_form(FORMS)
def test_stored_forms(release, name):
    releases.check_recorded_form(release, name, FORMS[name])


@releases.each_form(FORMS)
def test_the_next_release_can_be_recorded_and_names_only_public_modules(form):
    releases.check_form_written_today(form)


@pytest.mark.parametrize("swapped", ["fixed", "searched"])
def test_numbers_in_another_order_are_noticed(tmp_path, swapped):
    (tmp_path / "results.json").write_text('{"form": {"texts": [], "numbers": [1, 9, 2]}}')

    def form(stored):
        def read(folder):
            first, searched, last = stored if folder == tmp_path else (1, [3, 4], 2)
            return plain_values([], [first], [searched], [last])

        return Form(lambda folder: None, read)

    releases.check_recorded_form(tmp_path, "form", form((1, (3, 4), 2)))
    wrong = (2, (3, 4), 1) if swapped == "fixed" else (1, (4, 3), 2)
    with pytest.raises(AssertionError):
        releases.check_recorded_form(tmp_path, "form", form(wrong))
