"""A proven lower bound on the score. Start at `lower_bound`; docs/bound.md has the argument.

`pixel_objective` has the argument's notation, `caps` steps 1 and 5, `spreading` step 2, `dual` steps 3 and 4,
and `integer_caps` step 6. The rest only makes the bound tight, so it may run in `float32`:

- Each stage (`lower_bound`) takes a grid on which a good palette loses under a third of the present gap by
  spreading. It works at the weakest cap, and then the next, until what the chords lose no longer matters. A
  stage that closes under a fifth of the gap is followed by one with four times the cells, or is the last.
- Cells (`cells`) are finest where that palette's clusters meet, since f is affine elsewhere.
- L-BFGS (`multipliers`) maximises step 3's bound, with a soft maximum over candidate centres in place of Γ.
  It starts from the nearest cap or the previous grid. Step 4's highest boxes become new candidates.
- Integer centres take over under a gap of about 0.04%, if real-valued ones cannot reach the gap asked for.
  Rounding mostly costs the centres that press on the cap and find no integer point just under it, so it
  differs from one squared cap to the next. The palette's own comes first, and then ranges on both sides,
  each from its neighbour's multipliers. A range that falls short is narrowed, and a single cap that does
  lowers the goal.
- A point's rate grows with its own cost, as its pressure on the cap does. A centre then gains about nothing
  by moving from R₁ to R₂. Without rates a range would lose all of 2m·(R₂ - R₁).
"""
