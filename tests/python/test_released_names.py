"""Code that was written for a release of the package can still call today's."""

from pathlib import Path

import public_names
import pytest

RELEASES = sorted((Path(__file__).parents[1] / "compatibility").glob("*.python"))


def broken_promises(released, today):
    """Facts may be added. Only `required` is the other way round: it may go, but not come."""
    lost = {fact for fact in released - today if not fact.startswith("required ")}
    demanded = {
        fact
        for fact in today - released
        if fact.startswith("required ") and f"callable {fact.split()[1]}" in released
    }
    return lost | demanded


def test_every_release_keeps_its_names_and_signatures():
    assert RELEASES
    today = public_names.facts()
    for release in RELEASES:
        assert broken_promises(set(release.read_text().splitlines()), today) == set(), release.name


@pytest.mark.parametrize(
    ("parameters", "is_kept"),
    [
        ("path, device='cpu', frame=None", True),
        ("path=None, device='cpu'", True),
        ("file, device='cpu'", False),
        ("path, frame=None, device='cpu'", False),
        ("path, device='cuda'", False),
        ("path, *, device='cpu'", False),
        ("path, device='cpu', *, frame", False),
    ],
)
def test_only_additions_pass(tmp_path, parameters, is_kept):
    def facts(file, parameters):
        (tmp_path / file).write_text(f"__all__ = ['load']\ndef load({parameters}): ...")
        return set(public_names.facts_of_module("ctpipe", tmp_path / file))

    released, today = facts("old.py", "path, device='cpu'"), facts("new.py", parameters)
    assert (not broken_promises(released, today)) == is_kept
