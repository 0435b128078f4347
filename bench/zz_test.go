package main
import ("testing";"io";"time";"github.com/statroll/statroll/manager")
func BenchmarkZCreate(b *testing.B){ in := input{shape: byName, topics: topicNames(100000)}; picks:=everyKey(100000)
 for range b.N { b.StopTimer(); r:=newRig(manager.Options{},nil); puts:=r.Counter("PUTS",byTopic); heap(); b.StartTimer(); for _,i:=range picks { puts.Add(100,in.topics[i]) }; b.StopTimer() } }
func BenchmarkZWrite(b *testing.B){ p,stop:=ourPrinter(topicNames(100000)); defer stop(); for range 4 {p.print(io.Discard)}; var d time.Duration; b.ResetTimer(); for range b.N { d+=p.print(io.Discard) }; b.ReportMetric(float64(d)/1e6/float64(b.N),"ms") }
func BenchmarkZFirst(b *testing.B){ t:=topicNames(1000000); for range b.N { took,_:=lifeCycle(t); b.Log(took) } }
