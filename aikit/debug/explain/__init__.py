"""Why a rule fired or did not: `why_not`, and the verdicts that the recorder shares with it."""
