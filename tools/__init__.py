"""Programs for those who release vividq. They are no part of the package."""
