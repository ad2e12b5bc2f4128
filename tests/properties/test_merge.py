from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from unturn.text.lines import carry, compare, split, take_hunk
from unturn.text.merge import merge

PIECES = [b"a", b"b", b"\xe9", b"\n", b"\n", b"\r\n", b"\r", b"\x0c"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join)


@given(TEXTS, TEXTS)
def test_edits_lead_from_one_text_to_the_other(old, new):
    carried = carry(split(old), compare(old, new), None)
    assert all(kept in (None, line) for kept, line in zip(carried, split(new), strict=True))
    assert b"".join(split(old)) == old


@given(TEXTS, TEXTS)
def test_a_change_on_one_side_or_on_both_is_taken_whole(base, changed):
    for current, target in ((base, changed), (changed, base), (changed, changed)):
        assert merge(base, current, target) == (changed, [])


@given(TEXTS, TEXTS, TEXTS)
def test_a_clean_merge_is_symmetric_and_markers_keep_every_added_line(base, current, target):
    merged = merge(base, current, target, "them")
    if not merged.conflicts:
        assert merge(base, target, current) == merged
    for side in (current, target):
        for edit in compare(base, side):
            assert all(line in merged.data for line in split(side)[edit.new_start : edit.new_end])


@given(TEXTS, TEXTS)
def test_hunk_by_hunk_reaches_the_target(text, target):
    for _ in range(100):
        lines = range(1, len(split(text)) + 2)
        text = next((t for n in lines if (t := take_hunk(text, target, text, n)) is not None), text)
    assert text == target


@given(TEXTS, TEXTS, TEXTS, TEXTS, st.integers(1, 4))
def test_skipping_equal_ends_loses_no_edit(head, old, new, tail, block):
    with mock.patch("unturn.text.lines._BLOCK", block):
        old, new = (head * 3 + middle + tail * 3 for middle in (old, new))
        assert merge(old, old, new) == (new, [])
        carried = carry(split(old), compare(old, new), None)
    assert all(kept in (None, line) for kept, line in zip(carried, split(new), strict=True))


def test_one_edit_in_a_large_text():
    lines = [b"line %d\n" % number for number in range(100_000)]
    new = b"".join([*lines[:60_000], b"new\n", *lines[60_002:]])
    assert compare(b"".join(lines), new) == [(60_000, 60_002, 60_000, 60_001)]
