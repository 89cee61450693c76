package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
)

// The flags that narrow a list.

const timeForms = "RFC 3339, a local '2026-03-01 14:30', or an age such as 2h"

// periodFlags adds --since and --until, and returns the function that gives their times.
func periodFlags(cmd *cobra.Command, what string) func() (since, until time.Time, err error) {
	from := timeFlag(cmd, "since", "only "+what+" at or after this `time`: "+timeForms)
	to := timeFlag(cmd, "until", "only "+what+" at or before this `time`")
	return func() (since, until time.Time, err error) {
		if since, err = from(); err == nil {
			until, err = to()
		}
		if err == nil && !until.IsZero() && since.After(until) {
			err = errors.New("--since is later than --until, which selects nothing: swap them")
		}
		return since, until, err
	}
}

// limit is the value of --limit.
type limit struct {
	cmd  *cobra.Command
	most *uint32
}

func limitFlag(cmd *cobra.Command, preset uint32) limit {
	return limit{cmd, cmd.Flags().Uint32("limit", preset, "list at most this `number`; 0 for all")}
}

// withOneMore returns how many to ask for, so that cut can tell whether there are more.
func (l limit) withOneMore() int { return int(*l.most) + min(int(*l.most), 1) }

// cut shortens a list to its limit, and says so if that leaves something out.
func cut[T any](items []T, l limit) []T {
	if *l.most == 0 || len(items) <= int(*l.most) {
		return items
	}
	l.cmd.PrintErrf("There are more than these %d; --limit 0 lists all.\n", *l.most)
	return items[:*l.most]
}
