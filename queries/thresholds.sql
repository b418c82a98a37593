-- Every threshold of the queries, once, with its reason. A comment holds for the lines beneath it.

-- UNITS
create macro second_microseconds() as 1000000;
create macro hour_microseconds() as 3600000000;
create macro day_microseconds() as 86400000000;
-- Larger than any distance or number of seconds.
create macro beyond_all() as 1e9;

-- CAUSES
-- Most providers cache nothing shorter. It stands in where the catalog knows no minimum.
create macro usual_minimum_tokens() as 1024;
-- It stands in where no lifetime is promised.
create macro usual_lifetime_seconds() as 300;
-- No provider offers a shorter one.
create macro shortest_lifetime_seconds() as 60;
-- A learned lifetime is one of these. No provider speaks of less, and a ledger cannot tell finer steps apart.
create macro lifetime_steps() as [300, 420, 600, 900, 1200, 1800, 2700, 3600, 7200, 14400, 28800, 86400, 259200];
-- A best-effort cache evicts by load, so this share of its entries outlives the rest.
create macro surviving_share() as 0.1;
-- The log-odds that it takes to double or halve a typical lifetime: more than one late hit gives.
create macro doubling_evidence() as 3;
-- So little of a prompt stands behind its last cache mark that repaying it is no miss.
create macro tail_share() as 0.05;
-- Behind a change that the bodies show, less than this is mostly the cache's own rounding.
create macro least_changed_tokens() as 256;
-- A prompt that shrinks below this share of the last one was rewritten. Edits take off less.
create macro compacted_below_share() as 0.7;
-- An entry can be read once its response has begun, which takes up to this long.
create macro concurrent_seconds() as 2.5;
-- Caches that count almost exactly round to blocks of up to this.
create macro rounding_tokens() as 128;
-- A hit this far past the short lifetime is no lag of the clock, and proves the long one.
create macro late_hit_ratio() as 1.2;
-- A request that reads this share has reused all but its newest message.
create macro near_full_share() as 0.99;
-- Tokens per character differ by up to this share between the parts of one prompt.
create macro density_error_share() as 0.25;
-- No tokenizer makes two tokens of each character. A body with less text is not all that was sent.
create macro least_token_characters() as 0.5;
-- Per-turn text shows where a mark stops short of it. A long reply hides that, and a retry looks like a stall.
create macro least_short_share() as 0.2;
create macro most_stall_share() as 0.02;
-- Without marks it shows as a shortfall of one size, to a tenth, in four turns or more and in four of five.
create macro steady_spread_share() as 0.1;
create macro least_steady_turns() as 4;
create macro steady_turn_share() as 0.8;

-- WHAT A ROW IS. THE EVIDENCE IS WEIGHED IN CACHECOST/READING/ROW_KINDS.PY
-- No model takes a longer prompt than the first, and no Claude or GPT than the second. A row with more is a sum.
create macro largest_context_tokens() as 2100000;
create macro usual_context_tokens() as 1100000;
-- Long-prompt rates begin here, so past it a sum that is taken for a request gets a wrong price.
create macro long_prompt_tokens() as 200000;
-- A running total grows by a request, which is seldom less than this share of its first. A prompt grows by less.
create macro least_step_share() as 0.25;

-- CHAINS WITHIN A CONVERSATION
-- The next turn is hardly shorter than the last, as only reasoning is dropped, and seldom a quarter longer.
create macro least_next_ratio() as 0.98;
create macro most_next_ratio() as 1.25;
-- A new prompt from the user drops the reasoning of all the steps since the last one.
create macro least_resumed_ratio() as 0.9;
-- A cache may hold a prompt's reply too. Where its length is not logged, it is taken to be at most this.
create macro long_reply_tokens() as 2048;
-- The longest loose end is the main thread, which a large tool result may double.
create macro most_main_ratio() as 2;
-- A few side calls and sub-agents may come between two turns. Each one further back is less likely.
create macro loose_ends_searched() as 32;
create macro end_back_distance() as 0.07;
-- Prompts grow far more often than they shrink.
create macro shrinking_weight() as 3;
-- A prompt that grew this much more than any turn of its conversation holds several turns.
create macro most_growth_ratio() as 1.5;
-- Requests for a title or a summary are smaller than this, and so is what one turn usually adds.
create macro side_call_tokens() as 8192;
-- A prompt this many times smaller than the last is a side call even at the size of an entry.
create macro side_call_shrink() as 4;
-- Small prompts that come this long before a conversation is under way are its first turns.
create macro opening_seconds() as 60;
-- Two requests that add this share to one entry, and the same amount to 2%, add the same document.
create macro document_share() as 0.25;
create macro same_size_share() as 0.02;
-- Few conversations open with so long a prompt, and few context windows fill up sooner.
create macro full_context_tokens() as 100000;
-- Another conversation that ended within this many steps of 2% shows that sizes meet by chance.
create macro rival_steps() as 5;
-- Below this share, copying the unlinked requests is quicker than finding them again in each step.
create macro few_share() as 0.25;

-- CHAINS WITHOUT CONVERSATION IDS. THESE ARE TUNED, AND HELD TO THE FIGURES OF DOCS/ACCURACY.MD
-- One turn may add this much, or as much as the prompt had.
create macro most_turn_tokens() as 32768;
-- A size is a shared front once this many requests read it, and twice as many as wrote it.
create macro least_front_reads() as 3;
-- Sizes are judged in steps of about a fifth.
create macro steps_per_doubling() as 4;
-- With fewer links, a scope's own growth per turn is unknown, and these stand in.
create macro least_growth_samples() as 20;
create macro usual_growth_tokens() as 2000;
create macro least_growth_tokens() as 50;
-- The search for a predecessor reaches as far down as all but the largest turns grow.
create macro large_growth_quantile() as 0.97;
-- Openings end where the surplus of beginnings comes this near to its peak.
create macro peak_share() as 0.85;
-- More beginnings than ends, by this many standard deviations, mark a size at which conversations open.
create macro opening_deviations() as 2.5;
-- Openings this many times denser than any longer beginnings are distinct.
create macro opening_contrast() as 3;
-- Where nothing can be tested, more misses than this in each conversation are likelier to be openings with a document.
create macro most_implied_misses() as 4;
-- A trial on this many ends of runs tells as much as one on all.
create macro trial_ends() as 8000;
-- The latest few ends of a size are the only likely ones.
create macro ends_searched() as 3;
-- Gaps shorter than a reply takes are all about equally likely.
create macro reply_microseconds() as 5e6;
-- The growth of a prompt says more than the gap does.
create macro growth_weight() as 3;
-- A guess is about twenty times less likely if the reply does not fit, or another request fits better.
create macro unlikely_distance() as 3;
-- A read that fits to within a few tokens is about 400 times likelier on the predecessor than by chance.
create macro read_distance() as 6;
-- Traffic in which chance finds a match within an hour is crowded.
create macro crowd_microseconds() as 3600000000;
-- A kind of guess is likely at these odds against chance, and convincing at lower ones if they are sure.
create macro likely_odds() as 2;
create macro convincing_odds() as 1.15;
create macro convincing_deviations() as 2.8;
-- Among openings it is enough that one in three of ten matches is real.
create macro least_matches() as 10;
create macro matches_per_real() as 3;
-- An agent compacts when its context is nearly full.
create macro full_context_share() as 0.85;
-- The request that follows comes within this time, and its summary makes it this much longer than an opening.
create macro compacting_microseconds() as 600000000;
create macro least_summary_ratio() as 1.05;
-- Among more new runs than this in that time, any could be the one that goes on from the summary.
create macro most_rival_openings() as 4;
-- One-shot traffic holds a third of all beginnings. Fewer are conversations that ended at once.
create macro beginnings_per_one_shot() as 3;
-- This share of one-shot requests must read one size for it to be their front.
create macro usual_front_share() as 0.2;
-- The requests on each side that show which fronts are in use.
create macro neighbours() as 10;
-- Reads further apart than this are different fronts.
create macro same_front_ratio() as 0.9;
-- Where fewer neighbours read anything, the front has stopped being cached for all.
create macro least_reading_share() as 0.05;
-- This many prompts that are written and never read, within 2,048 tokens or a tenth, are one prompt.
create macro least_rewrites() as 10;
create macro rewrite_spread_tokens() as 2048;
create macro rewrite_spread_share() as 0.1;
create macro most_rewrite_ratio() as 1.5;

-- PATTERNS. THE SIGNS THAT EACH NEEDS ARE IN MISSES/PATTERN_LIMITS.SQL
-- Reads this near to one another have not moved.
create macro pinned_share() as 0.01;
-- A downgrade takes a few writes on each side, mostly long-lived before and short-lived after.
create macro least_writes() as 3;
create macro long_before_share() as 0.8;
create macro short_after_share() as 0.6;

-- THE GATE
-- One very long conversation must not outweigh the others. Its misses are correlated by about one in a hundred, so more
-- turns than this add little.
create macro most_chances() as 100;
-- On a best-effort cache one miss can be chance, but not nine in ten of five or more.
create macro dead_cache_turns() as 5;
create macro dead_cache_share() as 0.9;

-- REPLAYS
-- A ping leaves at this share of the lifetime, so that it arrives in time.
create macro ping_share() as 0.9;
-- A size that this many times fewer chains read than the commonest is no front.
create macro front_chains_ratio() as 20;
-- A request must ask for this long a reply, wherever it may not ask for none.
create macro least_reply_tokens() as 1;
-- A compaction must free this share of the prompt to be worth making.
create macro least_freed_share() as 0.2;
-- A conversation that gains this share of its length at once is about a document, and no summary can stand for that.
create macro one_document_share() as 0.5;
-- In public Claude Code and Codex logs, a compacted prompt is this much longer than an opening, and the next ten
-- turns add this much more than others do. Those logs omit the summary; its length is inferred from the time it took.
create macro usual_carried_tokens() as 14000;
create macro usual_reread_tokens() as 7000;
create macro reread_turns() as 10;
create macro usual_summary_tokens() as 5000;
-- A long turn is the likelier to be the one that passes a limit, so that one is about twice the mean.
create macro crossing_step_ratio() as 2;
-- Turns differ so much in size that fewer than this say little about what is read again.
create macro least_reread_turns() as 50;
-- The reply before a compaction is its summary if it is this long, and this share of what is carried over.
create macro least_summary_tokens() as 1000;
create macro summary_share() as 0.25;

-- ADVICE
-- A release is to blame when it breaks twice as often as the others, beyond chance, and not in one odd conversation.
create macro worse_release_ratio() as 2;
create macro sure_deviations() as 4;
create macro fewest_broken_conversations() as 3;
-- Fewer turns do not show that a release is better.
create macro fewest_release_chances() as 30;
-- A release that has not been seen for this long, while others have, needs no advice.
create macro retired_after_days() as 3;

-- THE BILL
-- Fewer requests than this, in either window, give no average to compare.
create macro fewest_stream_requests() as 30;
-- Too little to show in any sum.
create macro trace_tokens() as 1e-6;
-- A driver under this share of all that moved may be chance, and is traced to no place or day.
create macro notable_driver_share() as 0.05;
-- A place is named when it holds this much of a driver.
create macro located_share() as 0.7;
-- Among 14 days of pure noise, the best cut explains less than this of their scatter seven times in eight.
create macro clear_step_share() as 0.4;

-- COPIES
-- The snapshots of one stream are stamped within this time of each other.
create macro stream_seconds() as 2;
-- A request may be logged twice within a minute, or within ten once its reply has finished.
create macro relog_seconds() as 60;
create macro longest_reply_seconds() as 600;
-- Where files overlap, a few rows may have arrived late for one of them.
create macro run_share() as 0.9;

-- COSTS
-- A few requests with no output count leave the whole bill nearly right. Past this share of the cost it is unknown.
create macro most_unknown_output_share() as 0.05;
-- A recorded cost this near to ours agrees with it.
create macro agreeing_share() as 0.01;
-- An invoice and a ledger that are this near on a day agree, however small the day.
create macro least_gap_usd() as 0.0001;
-- Lost traffic is unlikely to come to the same share of a model's bill on this many days.
create macro steady_days() as 3;
-- Gemini's replies end here, thoughts included. A total that is further above its parts counts something else.
create macro longest_thought_tokens() as 65536;
