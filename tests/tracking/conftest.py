from faces.conftest import make_video  # noqa: F401 (shares the fixture)
