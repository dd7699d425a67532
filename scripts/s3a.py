"""The Spark settings for S3A against a mock server on this machine."""

from pathlib import Path

import pyspark


def s3a_settings(endpoint: str) -> dict[str, str]:
    jars = Path(pyspark.__file__).with_name("jars")
    hadoop = next(jars.glob("hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    s3a = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "dummy",
        "secret.key": "dummy",
    }
    return {f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a.items()} | {
        "spark.jars.packages": f"org.apache.hadoop:hadoop-aws:{hadoop}",
        "spark.jars.ivySettings": str(Path(__file__).with_name("ivysettings.xml")),
    }
