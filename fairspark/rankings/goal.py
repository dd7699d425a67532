from fairspark.engine.array import Array as Vector
from fairspark.rankings.problem import FairRanking
from fairspark.rankings.problem import Problem as Goal

__all__ = ["FairRanking", "Goal", "Vector"]
