// libhptop for C++11 and later: an owning handle, and a guard that counts a scope. See libhptop(3).
#ifndef HPTOP_HPP
#define HPTOP_HPP

#include <cerrno>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

#include "hptop.h"

namespace hptop
{

class Counters
{
  public:
    // Throws std::invalid_argument for an event that does not exist.
    explicit Counters(const std::string &events = "default", unsigned flags = 0)
        : handle(nullptr, hptop_destroy)
    {
        char error[HPTOP_ERROR_SIZE];

        handle.reset(hptop_create(events.c_str(), flags, error, sizeof error));
        if (!handle && errno == ENOMEM)
            throw std::bad_alloc();
        if (!handle)
            throw std::invalid_argument(error);
    }

    void start()
    {
        check(hptop_start(get()), "hptop_start");
    }
    void resume()
    {
        check(hptop_resume(get()), "hptop_resume");
    }
    void stop()
    {
        check(hptop_stop(get()), "hptop_stop");
    }

    // NaN if it is unknown; reason() is then not empty.
    double operator[](const std::string &name)
    {
        return hptop_value(get(), name.c_str());
    }

    std::string reason(const std::string &name)
    {
        const char *text = hptop_reason(get(), name.c_str());

        return text ? text : "";
    }

    void set_column(const std::string &name, const std::string &value)
    {
        check(hptop_set_column(get(), name.c_str(), value.c_str()), "hptop_set_column");
    }

    std::string report(unsigned format = HPTOP_TEXT, double operations = 1)
    {
        const char *text = hptop_report_text(get(), format, operations);

        if (!text)
            throw std::system_error(errno, std::generic_category(), "hptop_report_text");
        return text;
    }

    hptop_counters *get() const noexcept
    {
        return handle.get();
    }

  private:
    static void check(int result, const char *what)
    {
        if (result < 0)
            throw std::system_error(-result, std::generic_category(), what);
    }

    std::unique_ptr<hptop_counters, void (*)(hptop_counters *)> handle;
};

// Counts from zero until the scope is left, in whatever way.
class Scope
{
  public:
    explicit Scope(Counters &counters) : handle(counters.get())
    {
        counters.start();
    }
    ~Scope()
    {
        hptop_stop(handle);
    }

    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    hptop_counters *handle;
};

} // namespace hptop

#endif
