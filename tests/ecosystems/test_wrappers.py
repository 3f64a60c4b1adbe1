"""macOS takes the dynamic loader's variables from every /bin/sh. Here `env -u` does that."""

from ecosystems.one_probe import probe


def test_a_wrapped_runner_gets_the_loaders_variables(repo):
    repo.write({"Cargo.toml": "", "bin/cargo": '#!/bin/sh\necho "$DYLD_A $DYLD_B"\n'})
    (repo.root / "bin/cargo").chmod(0o755)
    env = {"PATH": f"{repo.root}/bin:/usr/bin:/bin", "DYLD_A": "it's $here", "DYLD_B": "old"}
    ran = probe(repo, "env -u DYLD_A DYLD_B=new cargo build", env=env)
    assert ran.output == "it's $here new\n"
