/* What someone who comes from perf stat types, and what that is here. */
#pragma once

/* Our name for one of perf's tool events, such as duration_time. Any other name is itself. */
const char *perf_habit_metric(const char *name);
/* What to do in place of a flag of perf stat's that the verb lacks, or NULL. */
const char *perf_habit_advice(const char *flag);
