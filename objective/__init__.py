"""What is minimised: the weighted objective, the colour histogram and the back ends that evaluate it."""
