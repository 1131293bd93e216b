"""What a paper should report, after TRIPOD+AI, and what this report gives towards it."""

from bedside.core.findings import Events, RequiredRows
from bedside.core.phrases import only_if
from bedside.core.spelling import option
from bedside.report.blocks import Blocks, Paragraph, Table
from bedside.report.estimates import by_group
from bedside.report.results import Results


def checklist(results: Results) -> Blocks:
    developed, validated = results.cohort is not None, results.scheme != "apparent"
    sized = any(isinstance(check, RequiredRows | Events) for own in results.checks.values() for check in own)
    grouped = len(by_group(results)) > 0
    # The topic, where the report covers it, and what is left to the authors.
    topics = [
        (
            "Title and abstract",
            "Summary",
            "The population, the outcome, and whether you develop or evaluate a model.",
        ),
        (
            "Background and aims",
            "",
            "The decision that the model should support, who will use it, and existing models.",
        ),
        (
            "Source of the data",
            "",
            "The design, the centres, the dates, and why these patients suit the aim.",
        ),
        (
            "Participants",
            "Patients",
            "Eligibility, treatments received, and anyone excluded before this table was made.",
        ),
        ("Preparing the data", "Methods", "Any cleaning and checking done beforehand."),
        (
            "Outcome",
            "Summary, Patients",
            "Its clinical definition, who assessed it, and whether they saw the predictors.",
        ),
        (
            "Predictors",
            only_if(developed, "Methods"),
            "Why these, how they were measured, and that all are known at the time of use.",
        ),
        (
            "Sample size",
            only_if(sized, "Checks"),
            "How the study's size was arrived at.",
        ),
        (
            "Missing data",
            "Patients, Methods" if developed else "Summary",
            "Why values are missing, and whether they will be in practice.",
        ),
        (
            "Building and tuning",
            only_if(developed, "Methods"),
            "Every other analysis that you tried."
            if developed
            else "Where the model or score was published.",
        ),
        (
            "Rare outcomes",
            only_if(results.outcome.kind.is_yes_or_no, "Rows were not rebalanced"),
            "Any sampling by outcome, which makes the risks wrong for other patients.",
        ),
        (
            "The model in full",
            only_if(results.models, "Model, and model.json"),
            "Where others can get it, and on what terms.",
        ),
        ("Output and thresholds", "Summary, Performance", "Any threshold for action, and the reason for it."),
        (
            "Performance",
            "Performance" + only_if(not validated, " (apparent only)"),
            "What is good enough for the purpose." if validated else "A validation: there is none here.",
        ),
        (
            "Sites and subgroups",
            only_if(grouped, "Performance"),
            "Whether it serves each sex, age and ethnic group alike."
            + only_if(not grouped, f" Use {option('site')}, or validate with {option('by')}."),
        ),
        (
            "New patients",
            only_if(not developed, "Performance"),
            "An evaluation in other patients."
            if developed
            else "How these patients differ from those of the development.",
        ),
        (
            "Updating",
            only_if(not developed and bool(results.models), "Model"),
            "Any change made to an existing model, and why.",
        ),
        (
            "Limits and use",
            "Summary, Checks",
            "Bias, generalizability, the skill that users need, and the next steps.",
        ),
        (
            "Openness",
            "study.toml repeats the analysis",
            "Protocol, registration, access to data and code, funding and conflicts.",
        ),
        ("Ethics and involvement", "", "Approval, consent, and how patients and the public took part."),
    ]
    yield Paragraph(
        "These topics follow TRIPOD+AI (Collins and others, BMJ 2024;385:e078378), in our own words and "
        "grouping. A journal will want the official checklist, from tripod-statement.org."
    )
    rows = [[topic, where or "–", left] for topic, where, left in topics]
    yield Table("What to report.", ["Topic", "In this report", "Only the authors can supply"], rows, words=3)
