"""The values that the templates lay out. They know nothing of requests, so a file can show them too."""
