"""Each job's settings. Their docstring says what the job is for."""

from fairspark.settings.jobs import AuditSettings, RankSettings, RecommendSettings
from fairspark.settings.synthetic import GenerateSettings, StudySettings

JOBS: dict[str, type] = {
    "audit": AuditSettings,
    "rank": RankSettings,
    "recommend": RecommendSettings,
    "generate": GenerateSettings,
    "study": StudySettings,
}
