# busy.rb CPU_SECONDS SLEEP_SECONDS: see drivers.c.

def hot(seconds)
  10_000.times { |i| i * i } while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < seconds
end

def nap(seconds)
  sleep seconds
end

hot ARGV[0].to_f
nap ARGV[1].to_f
print $stdin.read
exit 3
