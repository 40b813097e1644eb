package cli

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// shield keeps the first interrupt from ending the program, until it is lifted. Told is called if one comes.
func shield(told func()) (lift func()) {
	signals, lifted := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		defer close(lifted)
		if _, came := <-signals; came {
			signal.Stop(signals)
			told()
		}
	}()
	return sync.OnceFunc(func() {
		signal.Stop(signals)
		close(signals)
		<-lifted
	})
}
