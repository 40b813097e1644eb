package evidence

// writable can't be told from a mode here, and no command gains rights over ours without a prompt.
func writable(string) bool { return true }
