"""A validation as JUnit XML, which CI servers show as a list of tests."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from satisfit.base.text import printable
from satisfit.models.validation import Validation


def to_junit(found: Validation, name: str) -> str:
    """One test for each rule and each shifted column. There is a failure exactly if the gate fails."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=printable(name))

    def test(group: str, title: str, message: str, details: str, fails: bool) -> None:
        case = SubElement(suite, "testcase", classname=printable(group), name=title)
        if fails:
            SubElement(case, "failure", message=message).text = details
        elif message:
            SubElement(case, "system-out").text = f"{message}\n{details}".strip()

    for cause in found.causes:
        message = f"{cause.rows:,} rows are {'bad' if cause.fails else 'unusual'}" if cause.rows else ""
        fails = bool(cause.rows) and not found.tolerated and (cause.fails or found.strict)
        test(cause.table or name, cause.rule, message, "\n".join(cause.examples), fails)
    for shift in found.shifts:
        test(name, f"column {shift.title} is as it was", shift.words, "", found.strict)
    suite.attrib.update(tests=str(len(suite)), failures=str(len(suite.findall("*/failure"))), errors="0")
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
