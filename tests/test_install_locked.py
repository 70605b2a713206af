"""The real pip, in a new environment, with a folder of made-up wheels as its only source."""

import hashlib
import os
import subprocess
import venv
import zipfile

import pytest

import install_locked


def locked(folder, name, digest=None):
    wheel, info = folder / f"{name}-1-py3-none-any.whl", f"{name}-1.dist-info"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(f"{name}.py", "")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    digest = digest or hashlib.sha256(wheel.read_bytes()).hexdigest()
    return f"{name}==1 \\\n    --hash=sha256:{digest}\n"


@pytest.mark.parametrize("name", ["requirements.txt", "requirements-dev.txt"])
def test_every_entry_of_a_lock_is_installed_once_and_with_its_hashes(name):
    lock = (install_locked.ROOT / name).read_text()
    present, new = install_locked.split(lock, ["pip", "PyYAML", "ruamel.yaml", "other"])
    assert [entry.partition("==")[0] for entry in present] == ["pip", "pyyaml", "ruamel-yaml"]
    assert sorted("\n".join(present + new).splitlines()) == sorted(lock.splitlines())
    assert all("--hash=sha256:" in entry for entry in present + new)


@pytest.mark.slow
def test_a_wrong_hash_ends_the_install_with_pips_own_message(tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    (tmp_path / "lock.txt").write_text(locked(tmp_path, "good") + locked(tmp_path, "bad", "0" * 64))
    # The section `install`, which other commands of pip would not read.
    (tmp_path / "pip.conf").write_text(f"[install]\nno-index = true\nfind-links = {tmp_path}\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    env["PIP_CONFIG_FILE"] = str(tmp_path / "pip.conf")
    command = [tmp_path / "venv/bin/python", install_locked.__file__, tmp_path / "lock.txt"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode and done.stderr.count("DO NOT MATCH THE HASHES") == 1, done.stderr
    assert [path.name for path in tmp_path.glob("venv/lib/*/*/*d.py")] == ["good.py"]
