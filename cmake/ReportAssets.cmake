# ReportAssets rules.
