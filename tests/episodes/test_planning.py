"""Uploads and corrections in any order."""

import secrets

from hypothesis import given
from hypothesis import strategies as st

from kenshot.episodes.planning import Plan, Sent, derived_id
from kenshot.stores.store import Sample, Support
from tests.stores.records import blank, new_key

LABELS = st.sampled_from("abc")
UPLOADS = st.lists(st.tuples(st.none() | LABELS, st.sampled_from("xyz")), max_size=5)


def sent(label, picture):
    name, rest = derived_id(label, None, picture), (None, picture, None, secrets.token_hex(12))
    return Sent(Support(name, label, *rest) if label else Sample(name, *rest, 0))


def after(snapshot, plan):
    return snapshot.with_change(plan.change())


def uploaded(snapshot, upload, relabel=False):
    pictures = [sent(*each) for each in upload]
    plan = Plan(snapshot, (each.member for each in pictures))
    plan.add(pictures, relabel)
    return after(snapshot, plan)


@given(st.lists(st.tuples(UPLOADS, st.booleans(), LABELS, LABELS), max_size=5))
def test_no_picture_is_lost_or_doubled_and_no_repeat_changes_anything(steps):
    snapshot, everything = blank(new_key()), []
    for upload, relabel, old, new in steps:
        snapshot, everything = uploaded(snapshot, upload, relabel), everything + upload
        moved = [support for support in snapshot.supports.values() if support.label == old]
        plan = Plan(snapshot, moved)
        for support in moved:
            plan.relabel(support, new)
        snapshot = after(snapshot, plan)

        supports = [(support.label, support.sha256) for support in snapshot.supports.values()]
        labelled = {picture for label, picture in everything if label}
        assert len(supports) == len(set(supports))
        assert {picture for _, picture in supports} == labelled
        unlabelled = {picture for _, picture in everything} - labelled
        assert sorted(sample.sha256 for sample in snapshot.samples.values()) == sorted(unlabelled)
        assert uploaded(snapshot, everything).members == snapshot.members
