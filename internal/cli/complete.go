package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
)

// completeNames has the shell offer the cluster's topics, groups and brokers where a command's usage line asks for one.
func completeNames(cmd *cobra.Command, connect func() (*admin.Client, error)) {
	offer := func(kind string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		client, err := connect()
		if err != nil || kind != "TOPIC" && kind != "GROUP" && kind != "BROKER_NAME" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		overview, _ := client.Overview(ctx, admin.OverviewQuery{}) // Whatever has answered will do.
		return namesIn(overview, kind), cobra.ShellCompDirectiveNoFileComp
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if words := strings.Fields(cmd.Use)[1:]; len(args) < len(words) {
			return offer(strings.Trim(words[len(args)], "[]"))
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	// This fails for a command that has no such flag.
	_ = cmd.RegisterFlagCompletionFunc("topic", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) { return offer("TOPIC") })
}

func namesIn(overview admin.Overview, kind string) (names []string) {
	switch kind {
	case "TOPIC":
		for _, t := range overview.Topics() {
			names = append(names, t.Name)
		}
	case "GROUP":
		for _, g := range overview.Groups() {
			names = append(names, g.Name)
		}
	default:
		for _, b := range overview {
			names = append(names, b.Broker)
		}
	}
	return names
}
