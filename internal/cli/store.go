package cli

import "github.com/spf13/cobra"

func newBackupCommand() *cobra.Command { return &cobra.Command{Use: "backup"} }

func newRestoreCommand() *cobra.Command { return &cobra.Command{Use: "restore"} }

func newStoreCommand() *cobra.Command { return &cobra.Command{Use: "store"} }
