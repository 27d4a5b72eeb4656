import pytest

from embedded_project import list_video_ids, write_embeddings


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def embeddings_directory(working_directory):
    """The root of the dataset `deep`: 30 subjects with three videos each."""
    write_embeddings("vectors", list_video_ids(30))
    return working_directory / "vectors"
