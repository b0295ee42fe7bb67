"""What learners and instructors use: checks, handouts, the lab, grading and runs."""
