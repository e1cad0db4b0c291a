"""One model against another: which two are meant, which is better, and whether that passes a gate."""
