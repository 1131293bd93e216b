from tests.study.patients import command  # noqa: F401
