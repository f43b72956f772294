// The part of the drop-in HIP that lives in the user's process. It sends each
// call to a worker, and then does what the worker asks until the call returns.
//
// library.py puts `Request` and `FUNCTIONS` in front of this. It needs no
// header and links to nothing: the process has a C library already.

using u8 = unsigned char;
using u64 = unsigned long;

struct Place {
  const char *file;
  void *base;
  const char *function;
  void *start;
};

struct SocketAddress {
  unsigned short family;
  char path[108];
};

extern "C" {
extern void *stdout, *stderr;
int *__errno_location();
int __register_atfork(void (*)(), void (*)(), void (*)(), void *);
[[noreturn]] void abort();
void *calloc(u64, u64);
int close(int);
int connect(int, const SocketAddress *, unsigned);
int dladdr(const void *, Place *);
int dprintf(int, const char *, ...);
int fflush(void *);
void free(void *);
u64 fwrite(const void *, u64, u64, void *);
char *getenv(const char *);
int gettid();
void *mmap(void *, u64, int, int, int, long);
int munmap(void *, u64);
int open(const char *, int, ...);
int pthread_mutex_lock(void *);
int pthread_mutex_unlock(void *);
long recv(int, void *, u64, int);
long send(int, const void *, u64, int);
int snprintf(char *, u64, const char *, ...);
int socket(int, int, int);
int strcmp(const char *, const char *);
u64 strlen(const char *);
char *strrchr(const char *, int);
}

namespace {

enum { EINTR = 4, EFAULT = 14, AF_UNIX = 1, SOCK_STREAM = 1 };
enum { O_CLOEXEC = 0x80000, O_PATH = 0x200000, MSG_NOSIGNAL = 0x4000 };
enum { PROT_READ_WRITE = 3, MAP_PRIVATE_ANONYMOUS_NORESERVE = 0x4022 };
enum { hipErrorNoDevice = 100, hipErrorIllegalState = 401 };

// Every parameter in HIP is an integer or a pointer, or a few of them. So a
// call is some words, of which the worker knows how many mean anything.
struct Call {
  char name[NAME_BYTES];
  u64 thread, caller, words[CALL_WORDS];
};

struct Message {
  u64 request, words[4];
};

// What a program's constructors register. It waits here until the first real
// call, so that a process which never uses the GPU starts no worker.
struct Registration {
  Call call;
  bool is_sent;
  Registration *next;
};

struct Mutex {
  u64 state[8];
} mutex;
_Atomic u64 thread_in_call;

struct Locked {
  Locked(const Call &call) {
    pthread_mutex_lock(&mutex);
    thread_in_call = call.thread;
  }
  ~Locked() {
    thread_in_call = 0;
    pthread_mutex_unlock(&mutex);
  }
};

int worker = -1;
bool is_lost;
Registration *registrations;
Registration **end_of_registrations = &registrations;
char own_folder[4096];

void *find_function(const char *name);

void lose_worker(const char *why) {
  if (!is_lost)
    dprintf(2, "rocforge: HIP has no GPU, as %s\n", why);
  is_lost = true;
}

template <class Transfer>
void transfer_all(u64 start, u64 size, Transfer transfer) {
  for (u64 done = 0; done < size && !is_lost;) {
    long count = transfer((void *)(start + done), size - done);
    if (count > 0) {
      done += count;
    } else if (count < 0 && *__errno_location() == EFAULT) {
      dprintf(2,
              "rocforge: HIP was given %lu bytes at %#lx, which are not the "
              "program's\n",
              size, start);
      abort();
    } else if (count == 0 || *__errno_location() != EINTR) {
      lose_worker("the emulator has ended");
    }
  }
}

void put(const void *data, u64 size) {
  transfer_all((u64)data, size, [](void *part, u64 count) {
    return send(worker, part, count, MSG_NOSIGNAL);
  });
}

void get(void *data, u64 size) {
  transfer_all((u64)data, size, [](void *part, u64 count) {
    return recv(worker, part, count, 0);
  });
}

void put_word(u64 word) { put(&word, sizeof word); }

void put_text(const char *text) {
  u64 size = text ? strlen(text) : 0;
  put_word(size);
  put(text, size);
}

template <class Use>
void get_in_parts(u64 size, Use use) {
  static u8 part[1 << 16];
  for (u64 done = 0; done < size && !is_lost; done += sizeof part) {
    u64 count = size - done < sizeof part ? size - done : sizeof part;
    get(part, count);
    if (!is_lost)
      use(part, done, count);
  }
}

// Only the bytes that change are written, as other threads may own the rest.
void flip_bits(u8 *bytes, u64 size) {
  get_in_parts(size, [&](const u8 *flips, u64 offset, u64 count) {
    for (u64 i = 0; i < count; ++i)
      if (flips[i])
        bytes[offset + i] ^= flips[i];
  });
}

void print(void *stream, u64 size) {
  get_in_parts(size, [&](const u8 *text, u64, u64 count) {
    fwrite(text, 1, count, stream);
  });
  fflush(stream);
}

u64 exchange(const Call &call) {
  put(&call, sizeof call);
  while (true) {
    Message message;
    get(&message, sizeof message);
    if (is_lost)
      return hipErrorNoDevice;
    auto [first, second, third, fourth] = message.words;
    switch (message.request) {
    case Request::RETURN:
      return first;
    case Request::READ:
      put((void *)first, second);
      break;
    case Request::READ_TEXT:
      put_text((char *)first);
      break;
    case Request::WRITE:
      get((void *)first, second);
      break;
    case Request::FLIP_BITS:
      flip_bits((u8 *)first, second);
      break;
    case Request::PRINT:
      print(first ? stderr : stdout, second);
      break;
    case Request::MAP:
      put_word((u64)mmap(nullptr, first, PROT_READ_WRITE,
                         MAP_PRIVATE_ANONYMOUS_NORESERVE, -1, 0));
      break;
    case Request::UNMAP:
      munmap((void *)first, second);
      break;
    case Request::CALL:
      ((void (*)(u64, u64, u64))first)(second, third, fourth);
      put_word(0);
      break;
    case Request::FIND_FUNCTION:
      put_word((u64)find_function((char *)first));
      break;
    case Request::NAME_CALLER: {
      Place place = {};
      dladdr((void *)call.caller, &place);
      put_text(place.function);
      break;
    }
    case Request::NAME_TEST:
      put_text(getenv("PYTEST_CURRENT_TEST"));
      break;
    }
  }
}

// Through a descriptor, as the address of a socket has room for little.
bool connect_in(const char *folder) {
  int opened = folder ? open(folder, O_PATH | O_CLOEXEC) : -1;
  if (opened < 0)
    return false;
  SocketAddress address = {AF_UNIX};
  snprintf(address.path, sizeof address.path, "/proc/self/fd/%d/socket",
           opened);
  worker = socket(AF_UNIX, SOCK_STREAM | O_CLOEXEC, 0);
  int failed;
  do
    failed = connect(worker, &address, sizeof address);
  while (failed && *__errno_location() == EINTR);
  close(opened);
  if (failed) {
    close(worker);
    worker = -1;
  }
  return !failed;
}

u64 forward(const Call &call) {
  Locked locked(call);
  // lit drops our variable, but keeps the path on which we were found.
  if (worker < 0 && !connect_in(getenv("ROCFORGE_EMULATION")) &&
      !connect_in(own_folder))
    lose_worker("this process does not run under `rocforge emulate`");
  for (Registration *each = registrations; each; each = each->next) {
    if (!each->is_sent)
      exchange(each->call);
    each->is_sent = true;
  }
  return exchange(call);
}

// The first word is a fat binary, whose address serves as its handle too.
u64 postpone(const Call &call) {
  Locked locked(call);
  Registration *added = (Registration *)calloc(1, sizeof(Registration));
  added->call = call;
  *end_of_registrations = added;
  end_of_registrations = &added->next;
  return call.words[0];
}

u64 unregister(const Call &call) {
  Locked locked(call);
  bool was_sent = false;
  Registration **link = &registrations;
  while (Registration *each = *link) {
    if (each->call.words[0] == call.words[0]) {
      was_sent |= each->is_sent;
      *link = each->next;
      free(each);
    } else {
      link = &each->next;
    }
  }
  end_of_registrations = link;
  return was_sent ? exchange(call) : 0;
}

// What a call returns that cannot reach the worker.
u64 fail(const char *name, u64 code, const char *text) {
  bool gives_text =
      !strcmp(name, "hipGetErrorName") || !strcmp(name, "hipGetErrorString");
  return gives_text ? (u64)text : code;
}

[[gnu::noinline]] u64 enter(const char *name, void *caller, u64 first,
                            __builtin_va_list others) {
  Call call = {{}, (u64)gettid(), (u64)caller, {first}};
  snprintf(call.name, sizeof call.name, "%s", name);
  for (int i = 1; i < CALL_WORDS; ++i)
    call.words[i] = __builtin_va_arg(others, u64);
  auto is = [&](const char *other) { return !strcmp(name, other); };
  // As from a callback, or from `exit` in a signal handler.
  if (thread_in_call == call.thread)
    return fail(name, hipErrorIllegalState, "hipErrorIllegalState");
  if (is("__hipRegisterFatBinary") || is("__hipRegisterFunction") ||
      is("__hipRegisterVar"))
    return postpone(call);
  if (is("__hipUnregisterFatBinary"))
    return unregister(call);
  u64 result = forward(call);
  return is_lost ? fail(name, hipErrorNoDevice, "hipErrorNoDevice") : result;
}

// A forked child gets a worker of its own, and so an empty GPU.
void start_afresh() {
  mutex = {};
  thread_in_call = 0;
  close(worker);
  worker = -1;
  is_lost = false;
  for (Registration *each = registrations; each; each = each->next)
    each->is_sent = false;
}

[[gnu::constructor]] void set_up() {
  Place place;
  dladdr((void *)set_up, &place);
  const char *slash = strrchr(place.file, '/');
  snprintf(own_folder, sizeof own_folder, "%.*s/..",
           int(slash ? slash - place.file : 0), place.file);
  __register_atfork(nullptr, nullptr, start_afresh, nullptr);
}

} // namespace

#define DEFINE(NAME)                                                           \
  extern "C" [[gnu::visibility("default")]] u64 NAME(u64 first, ...) {         \
    __builtin_va_list others;                                                  \
    __builtin_va_start(others, first);                                         \
    return enter(#NAME, __builtin_return_address(0), first, others);           \
  }
FUNCTIONS(DEFINE)

namespace {

void *find_function(const char *name) {
#define ROW(NAME) {#NAME, (void *)NAME},
  static const struct {
    const char *name;
    void *address;
  } table[] = {FUNCTIONS(ROW)};
  // As in HIP, the plain name stands for the newest layout.
  if (!strcmp(name, "hipGetDeviceProperties"))
    name = "hipGetDevicePropertiesR0600";
  for (const auto &row : table)
    if (!strcmp(row.name, name))
      return row.address;
  return nullptr;
}

} // namespace
