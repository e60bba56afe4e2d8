_target_: bakeoff.evaluation.trackers.Tracker
