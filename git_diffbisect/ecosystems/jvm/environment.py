"""Maven and Gradle build what they test."""

from git_diffbisect.ecosystems.environment import Environment, Site


def _without_daemons(site: Site) -> dict[str, str]:
    """A daemon that the user has running would build their checkout, and not the candidate."""
    if not any(site.usage.start.glob("*.gradle*")):
        return {}
    ours = (
        "-Dorg.gradle.daemon=false",
        "-Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process",
    )
    return {"GRADLE_OPTS": " ".join([site.env.get("GRADLE_OPTS", ""), *ours]).strip()}


ENVIRONMENTS = (
    Environment(
        stores=(".m2", ".gradle", ".java"), builds="mvnw?|gradlew?", prepare=_without_daemons
    ),
)
