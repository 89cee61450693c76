package cli

import "github.com/escrowmq/escrowmq/internal/moment"

var parseTime = moment.Parse
