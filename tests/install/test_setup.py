"""What `make` says and installs on a machine that lacks things. apt-get and sudo are stand-ins."""

import os

import pytest
from shell import make, run

# It knows the packages only when given $NEEDED_SOURCE, and its mirror has the suites in $SUITES.
APT = """#!/bin/sh
echo "$*" >>"$LOG"
for word; do
    case $word in Dir::Etc::SourceList=*) sources=${word#*=} ;; esac
done
case $* in
indextargets*) for suite in $SUITES; do [ "$4" != "Codename: $suite" ] || echo file:/mirror/debian/; done ;;
*install*) [ -z "$NEEDED_SOURCE" ] || grep -qx "$NEEDED_SOURCE" "${sources:-/dev/null}" ;;
esac
"""
SECURITY = "deb file:/mirror/debian-security bookworm-security main"
# The compiler then finds no header.
BARE = {"CPPFLAGS": "-nostdinc"}


@pytest.fixture
def machine(tmp_path):
    for name, text in {"apt-get": APT, "sudo": '#!/bin/sh\nexec "$@"\n'}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "log").touch()
    return {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LOG": tmp_path / "log"}


def install(root, status=0, **variables):
    return run("sh", root / "scripts/install_packages.sh", "build", status=status, **variables)


def test_plain_make_names_what_it_lacks_and_installs_nothing(root, tmp_path, machine):
    done = make(root, f"BUILD={tmp_path}/build", status=2, **machine, **BARE)
    assert "cannot be built without: libc6-dev libxxhash-dev\n" in done.stderr
    assert "fatal error" not in done.stderr
    assert not machine["LOG"].read_text()


def test_plain_make_names_a_missing_compiler(root, tmp_path):
    done = make(root, f"BUILD={tmp_path}", f"CC={tmp_path}/absent", status=2)
    assert "cannot be built without: gcc " in done.stderr


def test_only_what_is_missing_is_installed(root, machine):
    install(root, **machine)
    assert not machine["LOG"].read_text()
    install(root, **machine, **BARE)
    assert machine["LOG"].read_text().endswith("-y --no-install-recommends libc6-dev libxxhash-dev\n")


def test_a_root_without_the_security_suite_borrows_it(root, tmp_path, machine):
    (tmp_path / "tmp").mkdir()
    done = install(
        root, SUITES="bookworm", NEEDED_SOURCE=SECURITY, TMPDIR=tmp_path / "tmp", **machine, **BARE
    )
    assert "bookworm-security" in done.stdout
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("suites", ["noble", "bookworm bookworm-security"])
def test_packages_that_apt_lacks_are_an_error(root, machine, suites):
    done = install(root, status=1, SUITES=suites, NEEDED_SOURCE=SECURITY, **machine, **BARE)
    assert "docs/install.md" in done.stderr


def test_a_missing_hiprtc_fails_only_in_ci(root, tmp_path):
    if "libhiprtc" in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("this system has hipRTC")
    command = ["sh", root / "scripts/install_hiprtc.sh", tmp_path / "rocm", tmp_path / "local"]
    assert "skipped" in run(*command).stderr
    assert "no hipRTC" in run(*command, status=1, CI="true").stderr
