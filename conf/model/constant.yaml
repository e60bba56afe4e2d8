_target_: bakeoff.models.classical.naive.Constant
