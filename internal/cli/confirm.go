package cli

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func yesFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("yes", "y", false, "do not ask for confirmation")
}

// confirm asks a question on standard error. The end of the input, or an interrupt, is a no.
func confirm(cmd *cobra.Command, question string) bool {
	cmd.PrintErr(printable(question), " [y/N] ")
	answers := make(chan string, 1)
	go func() { // A read cannot be interrupted, so this may last until the process ends.
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-cmd.Context().Done():
		return false
	}
}

func errDeclined(done string) error {
	return fmt.Errorf("nothing was %s: answer y, or give --yes", done)
}
