"""A verdict for CI systems: GitHub's annotations and JUnit XML."""

from xml.etree import ElementTree

from cachecost.render.safe_text import printable
from cachecost.results.check import Check, Finding

_JUNIT_TAGS = {"fail": "failure", "inconclusive": "error"}


def _in_full(finding: Finding) -> list[str]:
    return [printable(line) for line in (finding.message, finding.command) if line]


def annotations(result: Check) -> list[str]:
    """A workflow command for each finding, and for each test that could not be judged."""
    notes = [(each.pattern or each.cause or "limit", _in_full(each)) for each in result.findings]
    notes += [("inconclusive", [printable(test.message)]) for test in result.tests if test.verdict == "inconclusive"]
    return [
        f"::error title=cachecost {title}::"
        + "%0A".join(line.replace("%", "%25").replace("##[", "## [") for line in lines)
        for title, lines in notes
    ]


def to_junit(result: Check) -> str:
    """One test case for each test. What cannot be judged is an error."""
    verdicts = [test.verdict for test in result.tests]
    counts = {
        "tests": str(len(verdicts)),
        "failures": str(verdicts.count("fail")),
        "errors": str(verdicts.count("inconclusive")),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="cachecost")
    for test in result.tests:
        case = ElementTree.SubElement(suite, "testcase", classname="cachecost", name=printable(test.name))
        lines = [line for each in result.findings if each.test == test.name for line in _in_full(each)]
        if tag := _JUNIT_TAGS.get(test.verdict):
            ElementTree.SubElement(case, tag, message=printable(test.message)).text = "\n".join(lines)
        else:
            ElementTree.SubElement(case, "system-out").text = printable(test.message)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
