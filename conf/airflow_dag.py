"""A weekly audit on Airflow 3. Put what scripts/package.py builds, and the TOML file, in CODE."""

from datetime import datetime

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException
from airflow.timetables.trigger import CronTriggerTimetable

CODE = "/opt/fairspark"
# The day for which the run is scheduled. One that is started by hand may have no logical date.
DAY = "{{ (dag_run.logical_date or dag_run.run_after) | ds }}"
SPARK_SETTINGS = {  # spark-cluster.conf gives the reasons
    "spark.executor.instances": "8",
    "spark.executor.cores": "4",
    "spark.executor.memory": "6g",
    "spark.executor.memoryOverhead": "16g",
    "spark.driver.memory": "2g",
    "spark.dynamicAllocation.enabled": "false",
    "spark.shuffle.compress": "false",
    "spark.yarn.maxAppAttempts": "1",
}


class FairsparkOperator(SparkSubmitOperator):
    """Retries a crash, but not a failed gate, which would only fail again."""

    def execute(self, context: Context) -> None:
        try:
            super().execute(context)
        except AirflowException as error:
            if "Error code is: 3." in str(error):
                raise AirflowFailException("The gate failed: see report.html.") from error
            raise


with DAG(
    "fairspark_weekly",
    start_date=datetime(2026, 1, 4),
    # Unlike "@weekly", this dates a run by its own day whatever Airflow's version and settings.
    schedule=CronTriggerTimetable("0 0 * * SUN", timezone="UTC"),
    catchup=False,
):
    FairsparkOperator(
        task_id="audit",
        application=f"{CODE}/jobs/audit.py",
        py_files=f"{CODE}/fairspark-code.zip",
        conf=SPARK_SETTINGS,
        deploy_mode="client",  # in cluster mode, spark-submit loses the job's exit status
        application_args=[
            *("--config", f"{CODE}/weekly-audit.toml"),
            *("--run-date", DAY),
            *("--edge-filter", f"snapshot_date = '{DAY}'"),
            *("--output", f"s3a://reports/fairness/{DAY}"),
        ],
        retries=1,  # safe: it replaces that date's result and its rows in the history
    )
