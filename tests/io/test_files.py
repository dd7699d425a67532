import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairspark.errors import InputError
from fairspark.io.files import LocalFiles, files_at
from fairspark.io.files.globs import literal
from fairspark.io.files.hadoop import HadoopFiles
from fairspark.jvm import has_jvm

AWKWARD = "a b%20é#?[1]{x,y}*"
TREE = ["day=1/a.csv", "day=1/b.csv.gz", "day=2/a.csv", "day=10/c.csv", "top.csv", f"{AWKWARD}/a"]


def hadoop(spark):
    if not has_jvm(spark):
        pytest.skip("Spark Connect has no JVM on this side")
    return HadoopFiles(spark, "file:///")


@pytest.fixture(params=["local", pytest.param("hadoop", marks=pytest.mark.xdist_group("spark"))])
def files(request):
    return LocalFiles() if request.param == "local" else hadoop(request.getfixturevalue("spark"))


def check_contract(files, root):
    folder = f"{root}/{AWKWARD}"
    assert (files.exists(folder), files.names(folder), files.walk(folder)) == (False, [], [])
    for data in b"longer at first", b"", b"\x00\xff":
        files.write_bytes(f"{folder}/deep/a.gz", data)
        assert files.read_bytes(f"{folder}/deep/a.gz") == data
    files.rename(f"{folder}/deep", f"{folder}/moved")
    files.rename(f"{folder}/moved/a.gz", f"{folder}/moved/b.gz")
    files.delete_if_empty(folder)
    path = files.qualified(f"{folder}/moved/b.gz")
    assert (files.names(folder), files.names(path), files.walk(folder)) == (["moved"], [], [path])
    assert [entry[:3] for entry in files.glob(literal(folder) + "/*/*")] == [(path, 2, False)]
    files.delete(folder)
    files.delete(folder)
    assert not files.exists(folder)
    with pytest.raises(FileNotFoundError):
        files.read_bytes(path)


def test_the_operations_agree(files, tmp_path):
    check_contract(files, str(tmp_path))


def test_globs_match_as_in_hadoop(spark, tmp_path):
    oracle = hadoop(spark)
    for name in TREE:
        LocalFiles().write_bytes(f"{tmp_path}/{name}", b"")
    for pattern in [
        *("top.csv", "absent", "day=1/", "*", "*/*.csv", "day=?", "day=[12]/a.*", "day=[^1]"),
        *("{top.csv,day=1/a.csv}", "day={1,{2,10}}/*", "top.csv/*", literal(AWKWARD) + "/*"),
    ]:
        found = oracle._system.globStatus(oracle._path(f"{tmp_path}/{pattern}")) or []
        expected = sorted(status.getPath().toString() for status in found)
        assert [entry.path for entry in LocalFiles().glob(f"{tmp_path}/{pattern}")] == expected


@given(names=st.sets(st.text("ab*?[]{},\\^!- é%", min_size=1, max_size=4), min_size=1, max_size=5))
def test_a_literal_matches_only_itself(tmp_path_factory, names):
    root = tmp_path_factory.mktemp("names")
    for name in names:
        LocalFiles().write_bytes(f"{root}/in/{name}", b"")
    for name in names:
        for folder in "in", "i*":
            found = LocalFiles().glob(f"{root}/{folder}/{literal(name)}")
            assert [entry.path for entry in found] == [f"file:{root}/in/{name}"]


def test_local_paths_have_one_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in "a b", "./c/../a b/", f"{tmp_path}/a b", f"file://{tmp_path}/a b":
        assert files_at(None, path).qualified(path) == f"file:{tmp_path}/a b"


def test_local_paths_bypass_hadoop(spark, tmp_path):
    files_at(spark, str(tmp_path)).write_bytes(f"{tmp_path}/a", b"no checksum file")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_an_unknown_scheme_is_bad_input(spark):
    for session in spark, None:
        with pytest.raises(InputError, match="'nowhere'"):
            files_at(session, "nowhere://bucket/edges")
