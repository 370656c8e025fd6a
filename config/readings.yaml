# The paper leaves three points of the model open. Does the alternative model variant for each change the result?
#   wallcross reference extend --readings
# The default variants are treatments of the paper study, so they are not evolved here: see docs/reference.md.
study: readings

cross:
  window:
    1.0W-1B: {width: 1.0, braking: 1}
    0.5W-100B: {width: 0.5, braking: 100}
    0.1W-5000B: {width: 0.1, braking: 5000}
  reading:
    torque_both: {torque_limit: both}
    order_selection: {case_order: selection}
    stops_table1: {hip_stops: table1}

replicates: 6
