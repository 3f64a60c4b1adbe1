<?php
// Runs before every PHP script of a probe. If the script is PHPUnit, it adds options to it.

(function () {
    $folder = getenv('DIFFBISECT_TESTS');
    $arguments = $_SERVER['argv'] ?? [''];
    $isPhpunit = PHP_SAPI === 'cli' && preg_match('/^phpunit[\d.-]*(\.phar)?$/', basename($arguments[0]));
    if (!$folder || !$isPhpunit || preg_grep('/^--log-teamcity/', $arguments)) {
        return;
    }
    // A PHPUnit that a test starts is left alone.
    putenv('DIFFBISECT_TESTS');
    unset($_ENV['DIFFBISECT_TESTS'], $_SERVER['DIFFBISECT_TESTS']);

    require __DIR__ . '/LogFilter.php';
    $plan = json_decode(file_get_contents(__DIR__ . '/plan.json'));
    $log = __DIR__ . '/' . uniqid('', true) . '.teamcity';
    $added = ['--log-teamcity', "php://filter/write=diffbisect/resource=$log"];
    if ($plan->filter !== '' && !preg_grep('/^--filter/', $arguments)) { // PHPUnit takes only one
        array_push($added, '--filter', $plan->filter);
    }
    if ($plan->filter !== '' || $plan->forgiving) {
        $arguments = array_values(preg_grep('/^--stop-on-/', $arguments, PREG_GREP_INVERT));
    }
    $named = preg_grep('/\.xml(\.dist)?$/', preg_replace('/^(--configuration=|-c)/', '', $arguments));
    $settings = array_map('file_get_contents', array_filter(array_merge($named, glob('phpunit*.xml*')), 'is_file'));
    $isRandom = preg_grep('/^(--order-by=)?([\w-]+,)*random\b|^--random-order$/', $arguments)
        || preg_grep('/\bexecutionOrder\s*=\s*.[\w,-]*random/', $settings);
    if ($isRandom && !preg_grep('/^--random-order-seed/', $arguments)) {
        $added[] = "--random-order-seed=$plan->seed";
        touch("$folder/shuffled");
    }
    array_splice($arguments, 1, 0, $added);
    $_SERVER['argv'] = $GLOBALS['argv'] = $arguments;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($arguments);

    // A fatal error is in no log. It ends a test, or the loading of the last test file.
    register_shutdown_function(function () use ($log, $plan) {
        $error = error_get_last();
        if ($error && $error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR)) {
            $files = preg_grep('/Test\.php$/', get_included_files());
            $text = "PHP Fatal error:  {$error['message']} in {$error['file']} on line {$error['line']}";
            file_put_contents("$log.fatal", end($files) . "\n$text");
        } elseif ($plan->forgiving && DiffbisectLogFilter::hasOnlyFailedTests($log, $plan->risky)) {
            // Last of all, since no shutdown function runs after one that exits.
            register_shutdown_function(function () use ($log) {
                touch("$log.forgiven");
                exit(0);
            });
        }
    });
})();

// This file has taken the place of the user's own auto_prepend_file, which must still run.
if ($diffbisectReplaced = (function () {
    $replaced = '';
    foreach (array_map('trim', explode(',', php_ini_loaded_file() . ',' . php_ini_scanned_files())) as $ini) {
        if ($ini !== '' && basename($ini) !== 'diffbisect.ini') {
            $replaced = @parse_ini_file($ini)['auto_prepend_file'] ?? $replaced;
        }
    }
    return $replaced;
})()) {
    require $diffbisectReplaced;
}
unset($diffbisectReplaced);
