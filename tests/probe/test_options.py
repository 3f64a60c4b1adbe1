"""Options that do not go together are refused before any engine or cluster is called."""

import pytest
from notes import shell
from probe.common import CHECK, two_hunks


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--backend podman", "--backend podman needs --image"),
        ("--image box", "--image needs --backend docker or podman"),
        ("--backend dask --pids-limit 9", "--pids-limit needs --backend docker or podman"),
        ("--send .env", "--send needs --backend dask"),
        ("--backend podman --image box --memory lots", "'lots' is not a size"),
        ("--backend podman --image box --memory 0", "'0' is not a size"),
        ("--backend podman --image box --cpus 0", "--cpus"),
    ],
)
def test_bad_options_are_refused(repo, options, words):
    two_hunks(repo)
    assert words in repo.search(*options.split(), *shell(CHECK), exits=2)["error"]["message"]
