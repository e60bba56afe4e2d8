# Generated product searches.
defaults: [lists, _self_]
_target_: bakeoff.data.lists.builtin.load_demo_lists
queries: 200
