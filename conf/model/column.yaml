_target_: bakeoff.models.classical.naive.Column
column: null # holds the predictions you already have
