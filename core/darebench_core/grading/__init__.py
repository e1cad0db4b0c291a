"""What a task's own code is given, and what its grader returns. The controller runs that code."""
