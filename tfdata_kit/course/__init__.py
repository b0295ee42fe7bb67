"""What the lessons use: checks, progress and `why`, and what the classroom and the runs share."""
