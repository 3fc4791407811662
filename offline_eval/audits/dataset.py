"""The findings on many series, as findings on their data set."""

from collections.abc import Mapping, Sequence

import numpy as np

from offline_eval.audits.density import REALISTIC
from offline_eval.audits.finding import Finding, Grade, counted, percent
from offline_eval.audits.label_shift import FRAGILE, SMALL

WIDESPREAD = 0.1  # a flaw in more than this share of the series shows in a mean over them
SIGNIFICANCE = 0.05


def audit_dataset(audits: Sequence[Mapping[str, Finding]]) -> dict[str, Finding]:
    """The four findings on a data set, from the `audits` that `audit` gave for each of its series."""
    if not audits:
        raise ValueError("no series has both anomalous and normal labels, so there is nothing to audit")
    pools = {
        "triviality": _triviality,
        "density": _density,
        "label_shift": _label_shift,
        "run_to_failure": _run_to_failure,
    }
    return {key: pool([each[key] for each in audits]) for key, pool in pools.items()}


def _flawed(findings: list[Finding]) -> int:
    return sum(finding.verdict == "flawed" for finding in findings)


def _by_share(findings: list[Finding], facts: str, meaning: str, **details: float) -> Finding:
    share = _flawed(findings) / len(findings)
    verdict: Grade = "flawed" if share > WIDESPREAD else "sound"
    meaning = meaning if verdict == "flawed" else "too few to decide a mean over the data set"
    if all(finding.verdict == "unknown" for finding in findings):
        return Finding(findings[0].title, None, "unknown", findings[0].sentence, {})
    return Finding(
        findings[0].title, share, verdict, f"{facts}: {meaning}.", {"flawed": _flawed(findings), **details}
    )


def _triviality(findings: list[Finding]) -> Finding:
    lucky = sum(finding.details["decoys_solved"] for finding in findings)
    facts = (
        f"One line, chosen for each series, solves {_flawed(findings):,} of {len(findings):,}, and about"
        f" {lucky:,.0f} with the labels in wrong places"
    )
    return _by_share(findings, facts, "tuning on these labels proves little", solved_by_luck=lucky)


def _label_shift(findings: list[Finding]) -> Finding:
    fragile = sum((finding.value or 0) > FRAGILE for finding in findings)
    copied = sum(bool(finding.details["copies"]) for finding in findings)
    facts = (
        f"A shift of up to {SMALL} samples moves ROC AUC by over {FRAGILE} in {fragile:,} of"
        f" {len(findings):,} series, and an event has an unlabelled near copy in {copied:,}"
    )
    meaning = "small differences between detectors may come from the labels"
    return _by_share(findings, facts, meaning, fragile=fragile, with_copies=copied)


def _density(findings: list[Finding]) -> Finding:
    samples = [finding.details["samples"] for finding in findings]
    share = float(np.average([finding.value or 0 for finding in findings], weights=samples))
    events = sum(finding.details["events"] for finding in findings)
    flawed = share > REALISTIC or _flawed(findings) > WIDESPREAD * len(findings)
    sentence = (
        f"{percent(share)} of the samples after the warm-ups are labelled anomalous, in"
        f" {counted(events, 'event')}, and over {percent(REALISTIC)} in {_flawed(findings):,} of"
        f" {len(findings):,} series: precision and F1 are {'inflated there' if flawed else 'not inflated'}."
    )
    details = {"flawed": _flawed(findings), "events": events}
    return Finding("Density", share, "flawed" if flawed else "sound", sentence, details)


def _run_to_failure(findings: list[Finding]) -> Finding:
    from scipy.stats import kstest  # slow to import, and only a data set needs it

    positions = np.concatenate([finding.details["positions"] for finding in findings])
    p_value = float(kstest(positions, "uniform").pvalue)
    auc = float(np.mean([finding.value or 0 for finding in findings]))
    uneven = p_value < SIGNIFICANCE
    sentence = f"A score that only rises with time gets mean ROC AUC {auc:.2f}; the events " + (
        f"are not spread evenly (p = {p_value:.2g}), so the clock alone says something about them."
        if uneven
        else f"may well be spread evenly (p = {p_value:.2g}), so the clock gives no help."
    )
    details = {
        "flawed": _flawed(findings),
        "p_value": p_value,
        "events_by_tenth": np.histogram(positions, 10, (0, 1))[0].tolist(),
    }
    return Finding("Run to failure", auc, "flawed" if uneven else "sound", sentence, details)
