"""The lint: rules, findings, baselines and the formats of reports."""
