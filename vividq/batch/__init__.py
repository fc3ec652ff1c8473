"""Work on many pictures: `planning` makes jobs, and `runner` has each worked on and saved."""
