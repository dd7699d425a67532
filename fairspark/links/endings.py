from fairspark.results.sections.links import ENDINGS, falls_short  # noqa: F401
